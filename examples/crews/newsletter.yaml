# graphcrew run examples/crews/newsletter.yaml "Introduce the leader of Project Undertow." --docs examples/docs
pattern: pipeline
description: A writer asks a researcher whenever it needs a fact.
agents:
  - name: writer
    instructions: Write a newsletter item. Ask the researcher for every fact that you use.
    tools:
      - name: researcher
        description: Answers one question from the documents.
        instructions: Search the documents, and answer in a few sentences.
        tools: [local_search]
