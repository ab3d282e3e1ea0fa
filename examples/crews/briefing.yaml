# graphcrew run examples/crews/briefing.yaml "Brief a new board member on Project Undertow." --docs examples/docs
pattern: pipeline
description: Researches, writes and reviews a short briefing.
agents:
  - name: researcher
    instructions: Search the documents, and list the facts that the request needs.
    tools: [local_search, global_search]
  - name: writer
    instructions: Turn these notes into a briefing of two paragraphs.
  - name: reviewer
    instructions: Correct this briefing against its passages. Reply with the corrected text alone.
