"""Prints a vector for each cell of a CSV file's column `text`, as JSON Lines with the file's other columns.

python examples/embed.py FILE.csv > FILE.jsonl. It downloads all-MiniLM-L6-v2, and needs the three packages below.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.no_padding()
model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
with Path(sys.argv[1]).open(newline="", encoding="utf-8") as file:
    for row in csv.DictReader(file):
        ids = np.array([tokenizer.encode(row["text"]).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = model.run(None, inputs)[0][0].mean(axis=0)
        print(json.dumps(row | {"embedding": (vector / np.linalg.norm(vector)).tolist()}))
