# graphcrew run examples/crews/article.yaml "Write a short article on the storm blackout." --docs examples/docs
pattern: swarm
description: Passes an article between three agents until it is ready.
entry: researcher
max_handoffs: 8
answer_from: writer
agents:
  - name: researcher
    description: Finds facts in the documents.
    instructions: Search the documents, and list the facts that are asked for.
    tools: [local_search, global_search]
  - name: writer
    description: Writes and revises the article.
    instructions: Write the article from the facts so far, and act on the editor's notes.
  - name: editor
    description: Says what a draft still needs.
    instructions: List what the draft still needs, or say that it is ready.
