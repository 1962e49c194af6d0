"""The SDKs of model providers."""

HOOKS = {"openai._base_client": ("requests.hook",), "anthropic._base_client": ("requests.hook",)}
