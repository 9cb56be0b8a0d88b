name: Late card
test:
  - type: input
    activity: {type: message, text: Track it, locale: en-GB}
  - type: assertion
    within: 5
    quantifier: any
    activity:
      text: [CONTAINS, shipped]
