# /// script
# requires-python = "==3.12.*"
# dependencies = ["langchain-classic==1.0.8"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
from langchain_classic.chains import RetrievalQA
from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM
from langchain_core.prompts import PromptTemplate
from langchain_core.retrievers import BaseRetriever


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("The office opens on Monday.")]


prompt = PromptTemplate.from_template("Answer from this text: {context}\n\n{question}")
chain = RetrievalQA.from_chain_type(
    FakeListLLM(responses=["Monday."]), retriever=Handbook(), chain_type_kwargs={"prompt": prompt}
)
print(chain.invoke({"question": "When do you open?"})["result"])
