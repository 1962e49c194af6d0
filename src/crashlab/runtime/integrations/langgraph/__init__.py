"""The recorder and the guards for LangGraph, from 0.3 on."""
