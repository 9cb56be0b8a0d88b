"""Prints transformers' log-odds of entailment, in float32, for the model in a folder and the pairs on stdin."""

import json
import sys

import torch
from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast

tokenizer = PreTrainedTokenizerFast(tokenizer_file=f"{sys.argv[1]}/tokenizer.json")
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1]).float().eval()
scores = []
with torch.inference_mode():
    for premise, hypothesis in json.load(sys.stdin):
        logits = model(tokenizer(premise, hypothesis, return_tensors="pt")["input_ids"]).logits[0]
        scores.append(logits.double().softmax(0)[model.config.label2id["entailment"]].logit().item())
print(json.dumps(scores))
