"""Sort the posts of 20 Newsgroups into their groups, and show the words that decide.

Without a folder, scikit-learn downloads the posts. A folder holds either the "by date"
archive unpacked (20news-bydate-train/GROUP/POST, and likewise -test), or the files
20news.train.jsonl.gz and 20news.test.jsonl.gz, with a "text" and a "label" on each line.
"""

import argparse
import gzip
import json
import time
from pathlib import Path

from probclf import CountVectorizer, MultinomialNB

Posts = tuple[list[str], list[str]]


def download(part: str) -> Posts:
    """Return the texts and groups of "train" or "test", from scikit-learn's loader."""
    from sklearn.datasets import fetch_20newsgroups

    posts = fetch_20newsgroups(subset=part)
    return posts.data, [posts.target_names[group] for group in posts.target]


def read(folder: Path, part: str) -> Posts:
    """Return the texts and groups of "train" or "test", from a folder."""
    if (lines := folder / f"20news.{part}.jsonl.gz").exists():
        with gzip.open(lines) as file:
            records = [json.loads(line) for line in file if line.strip()]
        return [r["text"] for r in records], [r["label"] for r in records]
    paths = sorted(folder.glob(f"*{part}/[!.]*/[!.]*"))
    if not paths:
        raise FileNotFoundError(f"{folder} holds no {lines.name} and no *{part}/GROUP/POST")
    return [p.read_text("latin-1") for p in paths], [p.parent.name for p in paths]


def main() -> None:
    """Train on the earlier posts and test on the later ones."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    try:
        (train, train_groups), (test, test_groups) = (
            read(folder, part) if folder else download(part) for part in ("train", "test")
        )
    except (ImportError, OSError) as error:
        parser.error(f"cannot get the posts: {error}. See --help for where they may be.")

    start = time.perf_counter()
    vectorizer = CountVectorizer()
    model = MultinomialNB().fit(vectorizer.fit_transform(train), train_groups)
    X = vectorizer.transform(test)
    accuracy = model.score(X, test_groups)
    seconds = time.perf_counter() - start
    print(f"Trained on {len(train):,} posts and tested on {len(test):,} in {seconds:.2f} s")
    print(f"Accuracy: {accuracy:.2%}\n")

    words = vectorizer.get_feature_names_out()
    for group, top in model.top_features(5, feature_names=words).items():
        print(f"{group:<26}{' '.join(word for word, _ in top)}")
    print(f"\nThe first test post is from {test_groups[0]}. The model says:")
    print(model.explain(X[0], feature_names=words))


if __name__ == "__main__":
    main()
