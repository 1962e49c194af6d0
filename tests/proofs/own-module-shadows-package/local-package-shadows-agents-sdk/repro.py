# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "openai==2.7.2",
#     "openai-agents==0.5.0",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os
from pathlib import Path

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"


def scaffold(package):
    folder = Path(__file__).parent / package
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").write_text("")
    (folder / "support.txt").write_text("You answer support questions.")
    return folder


def build(folder):
    from agents import Agent

    return Agent(name="Support", instructions=(folder / "support.txt").read_text())


agent = build(scaffold("agents"))
print(agent.name)
