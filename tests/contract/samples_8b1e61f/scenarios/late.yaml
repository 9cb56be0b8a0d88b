name: Late reply
target: courier
examples: parcels.csv
test:
  - type: input
    activity: {type: message, text: "Track {{parcel}}", locale: en-GB}
  - type: assertion
    within: 5
    quantifier: any
    activity:
      text: [CONTAINS, "{{status}}"]
  - type: assertion
    quantifier: none
    activity:
      text: [RE_MATCH, Sorry]
  - type: input
    text: And the other one?
  - type: sleep
    duration: 0.01
  - type: assertion
    selector: {index: -1}
    activity:
      text: [NOT_CONTAINS, lost]
