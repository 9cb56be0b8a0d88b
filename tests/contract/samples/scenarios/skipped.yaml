name: Gift wrap
skip: not built yet
test:
  - type: input
    text: Wrap it, please.
