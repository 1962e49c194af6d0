# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk


class Gateway(FakeListChatModel):
    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        for word, seconds in [("Hello", 0.1), (" there", 0.2)]:
            metadata = {"seconds": seconds}
            yield ChatGenerationChunk(message=AIMessageChunk(word, response_metadata=metadata))


print([chunk.content for chunk in Gateway(responses=[""]).stream("Hi")])
