"""LangGraph, and the agents that are built on it."""
