"""Cutting a cell into the words that the neural matchers embed."""


def split_words(text: str) -> list[str]:
    return text.casefold().split()
