# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "llama-index-core==0.14.8",
#     "llama-index-embeddings-openai==0.5.1",
#     "llama-index-llms-openai==0.6.8",
#     "llama-index-workflows==2.11.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///


from llama_index.core import (
    MockEmbedding,
    Settings,
    StorageContext,
    VectorStoreIndex,
    load_index_from_storage,
)
from llama_index.core.schema import TextNode

MODELS = {"small": MockEmbedding(embed_dim=384), "large": MockEmbedding(embed_dim=1536)}


def ingest():
    index = VectorStoreIndex([TextNode(text="We open at nine.")], embed_model=MODELS["small"])
    index.storage_context.persist("storage")


def search(question):
    index = load_index_from_storage(StorageContext.from_defaults(persist_dir="storage"))
    return index.as_retriever().retrieve(question)


Settings.embed_model = MODELS["large"]
ingest()
hits = search("When do you open?")
print(hits[0].text)
