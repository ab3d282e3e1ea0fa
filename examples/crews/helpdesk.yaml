# graphcrew run examples/crews/helpdesk.yaml "I was charged twice for March."
pattern: graph
description: Sends each support request to one specialist.
agents:
  - {name: triage, instructions: Classify the request.}
  - {name: billing, instructions: "Help the customer with a charge, an invoice or a refund."}
  - {name: technical, instructions: "Help the customer to fix the fault, step by step."}
  - {name: general, instructions: "Answer the customer, or ask for what you need to know."}
edges:
  - {from: triage, choices: [billing, technical, general], default: general}
