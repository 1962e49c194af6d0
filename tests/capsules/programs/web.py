from concurrent.futures import ThreadPoolExecutor

from asking import ask
from flask import Flask, request

import crashlab

crashlab.init(capture=True)


def create_app():
    app = Flask(__name__)

    @app.post("/count")
    def count():
        with ThreadPoolExecutor() as pool:
            return {"count": int(pool.submit(ask, request.json["text"] + request.args["end"]).result())}

    return app


if __name__ == "__main__":
    for text in ("4711", "many"):
        create_app().test_client().post("/count?end=0", json={"text": text})
