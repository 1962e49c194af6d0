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
from llama_index.core import StorageContext

print(StorageContext.from_defaults(persist_dir="storage").docstore.docs)
