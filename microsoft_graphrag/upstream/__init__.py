"""The only code that imports GraphRAG, which takes seconds. Importing this package first makes that safe."""

import logging
import os
from unittest.mock import patch

# Otherwise LiteLLM downloads a price list, and copies the nearest .env file into the environment.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

# On import, graphrag_llm replaces asyncio's tasks and loops for the whole process, under any server that
# is running. Only its own blocking cache needs that, and we do not use it.
with patch("nest_asyncio2.apply"):
    import graphrag_llm  # noqa: F401

# GraphRAG logs a traceback for each error that it swallows. We report those errors in our results.
logging.getLogger("graphrag").addHandler(logging.NullHandler())
logging.getLogger("graphrag").propagate = False
