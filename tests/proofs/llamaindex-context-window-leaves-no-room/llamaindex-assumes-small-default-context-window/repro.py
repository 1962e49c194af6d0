# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.10", "llama-index-llms-openai-like==0.5.3", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///

from llama_index.core import get_response_synthesizer
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai_like import OpenAILike
from stand_ins.openai_api import completion
from stand_ins.server import serve

base_url = serve(lambda req: completion(req, "Within thirty days.")) + "/v1"
llm = OpenAILike(model="qwen3-32b", api_base=base_url, api_key="local", is_chat_model=True, max_tokens=4096)
nodes = [NodeWithScore(node=TextNode(text="Goods can be returned within thirty days."), score=0.9)]
print(get_response_synthesizer(llm=llm).synthesize("How long do I have to return an item?", nodes))
