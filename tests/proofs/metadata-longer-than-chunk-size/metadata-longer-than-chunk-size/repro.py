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
from llama_index.core import Document, MockEmbedding, VectorStoreIndex

rows = [{"title": "The Hive", "year": 2019, "plot": "A colony of bees looks for a new home. " * 150}]
documents = [Document(text=row["plot"], metadata=row) for row in rows]
index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))
hits = index.as_retriever().retrieve("bees")
print(hits[0].metadata["title"])
