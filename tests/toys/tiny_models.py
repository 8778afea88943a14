"""A BERT of two narrow layers, set by hand so that it is useful without any pretraining.

Its pieces are single characters and pairs of them. Attention adds the mean of a text's pieces to each
position, and the masked-language-model head names the piece that it is shown.
"""

import string
from itertools import product

import torch
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

WIDTH = 64
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
OTHER_SCRIPTS = [chr(first + at) for first in (0x430, 0x915, 0x4E00) for at in range(26)]


def write_tiny_bert(folder):
    pairs = [*product(string.ascii_lowercase, repeat=2), *product(string.digits, repeat=2)]
    pieces = [*string.ascii_lowercase, *string.digits, *OTHER_SCRIPTS, *map("".join, pairs)]
    vocabulary = [*SPECIAL, *string.punctuation, *pieces, *(f"##{piece}" for piece in pieces)]
    BertTokenizer({piece: at for at, piece in enumerate(vocabulary)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=WIDTH,
        num_hidden_layers=2,
        num_attention_heads=1,
        intermediate_size=8,
        max_position_embeddings=128,
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = BertForMaskedLM(config)
        embeddings, attention = model.bert.embeddings, model.bert.encoder.layer[0].attention
        embeddings.word_embeddings.weight.normal_()[: len(SPECIAL)] = 0
        embeddings.position_embeddings.weight.zero_()
        embeddings.token_type_embeddings.weight.zero_()
        for layer in (attention.self.value, attention.output.dense, model.cls.predictions.transform.dense):
            torch.nn.init.eye_(layer.weight)
        model.cls.predictions.transform.dense.bias.fill_(10)  # where GELU is the identity
        model.cls.predictions.bias.fill_(-0.6 * WIDTH)
    model.save_pretrained(folder)
    return folder
