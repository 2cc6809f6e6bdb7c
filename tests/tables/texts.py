"""Made-up sentences and embeddings."""

import numpy as np
import pyarrow as pa

LATIN, HAN = "abcdefghijklmnopqrstuvwxyz", "".join(map(chr, range(0x4E00, 0x5200)))
THAI = "".join(map(chr, range(0x0E01, 0x0E2F)))


def sentences(y, letters=LATIN, between=" ", length=12, seed=0):
    """A quarter of a text's words are of its class's own."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list(letters), 2 if letters == HAN else 5)) for _ in range(400)])
    own = (rng.integers(10, size=(len(y), length // 4)) + 10 * np.asarray(y)[:, None]) % 100
    drawn = rng.permuted(np.hstack([own, rng.integers(100, 400, (len(y), length - length // 4))]), axis=1)
    return [between.join(row) for row in words[drawn]]


def labels(*sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


def embeddings(y, width=32, apart=0.6, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(len(y), width))
    vectors[:, :8] += apart * np.asarray(y)[:, None]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def as_lists(vectors, kind=None):
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]).cast(kind or pa.list_(pa.float64()))


def warned(diagnostics):
    return {warning["code"]: warning["message"] for warning in diagnostics["warnings"]}


def roc_auc(comparison):
    return next(each for each in comparison["results"] if each["method"] == "none")["scores"]["roc_auc"]["mean"]
