# graphcrew run examples/crews/analysts.yaml "Should our bakery open a second shop at the station?"
pattern: parallel
description: Three analysts judge a proposal at once, and a chair merges their views.
agents:
  - {name: market, instructions: "Judge the demand and the competition, in three sentences."}
  - {name: finance, instructions: "Judge the costs and the returns, in three sentences."}
  - {name: risk, instructions: "Name what is most likely to go wrong, in three sentences."}
synthesizer:
  name: chair
  instructions: Weigh the analysts' views, and recommend yes or no.
