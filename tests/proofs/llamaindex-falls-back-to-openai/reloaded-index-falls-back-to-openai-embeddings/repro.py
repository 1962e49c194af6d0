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


from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.schema import TextNode

embedder = MockEmbedding(embed_dim=8)


def build():
    index = VectorStoreIndex([TextNode(text="We open at nine.")], embed_model=embedder)
    index.storage_context.persist("storage")


def search(question):
    storage = StorageContext.from_defaults(persist_dir="storage")
    index = load_index_from_storage(storage)
    return index.as_retriever().retrieve(question)


build()
hits = search("When do you open?")
print(hits[0].text)
