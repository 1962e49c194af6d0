"""LangChain chat models that call no provider."""

from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(FakeMessagesListChatModel):
    """Gives its `responses` in turn, whatever tools it has."""

    def bind_tools(self, tools, **kwargs):
        return self


class LocalModel(BaseChatModel):
    """Answers with respond(messages)."""

    respond: Callable

    @property
    def _llm_type(self):
        return "local"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self.respond(messages))])
