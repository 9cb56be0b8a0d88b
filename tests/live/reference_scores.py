"""Prints what transformers computes in float32, for the model in a folder and the pairs of texts on stdin.

With one argument: the log-odds of entailment. With a number of layers too: the last token's state after that many.
"""

import json
import sys

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, PreTrainedTokenizerFast

folder, pairs = sys.argv[1], json.load(sys.stdin)
tokenizer = PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")


def log_odds():
    model = AutoModelForSequenceClassification.from_pretrained(folder).float().eval()
    for premise, hypothesis in pairs:
        logits = model(tokenizer(premise, hypothesis, return_tensors="pt")["input_ids"]).logits[0]
        yield logits.double().softmax(0)[model.config.label2id["entailment"]].logit().item()


def states(layers):
    model = AutoModel.from_pretrained(folder).eval()
    model.layers, model.norm = model.layers[:layers], torch.nn.Identity()
    model.float()
    for instructions, message in pairs:
        chat = (
            f"<|im_start|>system\n{instructions}<|im_end|>\n<|im_start|>user\n{message}<|im_end|>\n"
            "<|im_start|>assistant\n<think>\n\n</think>\n"
        )
        yield model(tokenizer(chat, return_tensors="pt")["input_ids"]).last_hidden_state[0, -1].tolist()


with torch.inference_mode():
    print(json.dumps(list(states(int(sys.argv[2])) if sys.argv[2:] else log_odds())))
