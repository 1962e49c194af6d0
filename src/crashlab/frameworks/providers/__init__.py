"""The SDKs of model providers, and what holds for any call of a model."""
