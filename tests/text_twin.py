"""Unicode tokens and views in plain Python, to compare with."""

import unicodedata

UNSPACED = ("THAI", "LAO", "MYANMAR", "KHMER", "CJK", "HIRAGANA", "KATAKANA")


def words_of(text):
    return unicodedata.normalize("NFC", text).lower().split()


def tokens_of(text):
    tokens = []
    for word in words_of(text):
        last = None
        for character in word:
            is_mark = (
                unicodedata.category(character)[0] == "M" or character in "\u200c\u200d"
            )
            is_letter = character.isalnum() or character == "_"
            is_letter &= not unicodedata.name(character, "").startswith(UNSPACED)
            if last and (is_mark or (is_letter and last == "run")):
                tokens[-1] += character
            else:
                tokens.append(character)
                last = "run" if is_letter or is_mark else "single"
    return tokens


def terms_of(text, view):
    """Return the terms of a view such as "word:1-2", with repeats."""
    unit, sizes = view.split(":")
    sizes = range(int(sizes.split("-")[0]), int(sizes.split("-")[-1]) + 1)

    def runs(items):
        return [items[i : i + n] for n in sizes for i in range(len(items) - n + 1)]

    if unit == "word":
        return [" ".join(run) for run in runs(tokens_of(text))]
    words = words_of(text)
    if unit == "char":
        return runs(f" {' '.join(words)} ") if words else []
    return [term for word in words for term in runs(f" {word} ") or [f" {word} "]]
