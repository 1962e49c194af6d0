# /// script
# requires-python = "==3.12.*"
# dependencies = ["litellm==1.79.3", "openai==2.7.2", "google-auth==2.63.7", "requests==2.32.5"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import logging
import os
import tempfile

# Keep the libraries off the network, and away from any Google account on this machine.
os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
os.environ["CLOUDSDK_CONFIG"] = tempfile.mkdtemp()
os.environ["NO_GCE_CHECK"] = "true"
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

import litellm
from stand_ins.server import serve


def model(req):
    content = {"role": "model", "parts": [{"text": "Monday."}]}
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 2, "totalTokenCount": 7}
    return 200, {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


logging.disable(logging.ERROR)
try:
    reply = litellm.completion(
        model="gemini-2.5-flash",
        api_base=f"{serve(model)}/v1beta",
        api_key="local",
        messages=[{"role": "user", "content": "When do you open?"}],
    )
except litellm.APIConnectionError as error:
    # The rest of the message is a traceback of its own.
    raise RuntimeError(str(error).splitlines()[0]) from None
print(reply.choices[0].message.content)
