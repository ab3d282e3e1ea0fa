"""One LightRAG step for peers.py, run by the Python of an environment that has `lightrag-hku`.

python peers_lightrag.py FOLDER index DOCUMENTS | FOLDER ask QUESTION
"""

import asyncio
import sys
from functools import partial
from pathlib import Path

from lightrag import LightRAG
from lightrag.llm.openai import openai_complete_if_cache, openai_embed
from lightrag.utils import EmbeddingFunc


async def main(folder, step, argument):
    embed = partial(openai_embed.func, model="scripted-vectors")
    rag = LightRAG(
        working_dir=folder,
        llm_model_func=partial(openai_complete_if_cache, "scripted"),
        embedding_func=EmbeddingFunc(embedding_dim=64, func=embed),
    )
    await rag.initialize_storages()
    if step == "index":
        files = sorted(Path(argument).iterdir())
        await rag.ainsert([file.read_text("utf-8") for file in files], file_paths=[f.name for f in files])
    else:
        print(await rag.aquery(argument))
    await rag.finalize_storages()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
