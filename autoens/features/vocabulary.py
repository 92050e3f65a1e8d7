"""Free text as tf-idf weights of words, pairs of words, and the runs of characters within words."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from autoens.data.matrix import Matrix
from autoens.features.hashing import look_up, mix
from autoens.storing import Stored

_WORD = re.compile(r"\w+(?:'\w+)?|[^\w\s]")
_LONGEST_TEXT = 2000  # characters; the rest is not read
_RUN_LENGTHS = range(2, 6)
_SAMPLE_ROWS = 50_000
_MOST_NGRAMS = 200_000


@dataclass(frozen=True, eq=False)
class Bags:
    """Rows by n-grams, as the product of two sparse matrices.

    A token is a word or a pair. Its runs of characters are listed once, rather than in each row that has
    it, which makes the two factors several times smaller than their product.
    """

    tokens: csr_array  # [row, token]
    ngrams: csr_array  # [token, n-gram]

    def __getitem__(self, rows: np.ndarray) -> "Bags":
        return Bags(self.tokens[rows], self.ngrams)

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self.tokens @ (self.ngrams @ coefficients)

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return self.ngrams.T @ (self.tokens.T @ by_row)


class _Tokens(NamedTuple):
    present: csr_array  # [row, token]
    owners: np.ndarray  # a token for each of `hashes`: first each token itself, then the runs in words
    hashes: np.ndarray


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored):
    """Holds hashes, not anyone's words. Each text column has n-grams of its own."""

    hashes: np.ndarray
    rarities: np.ndarray  # inverse document frequencies, and then that of an unknown n-gram

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        if not matrix.texts:
            return cls(np.empty(0, np.uint64), np.ones(1, np.float32))
        sample = matrix[:: len(matrix) // _SAMPLE_ROWS + 1]
        tokens = _tokenise(sample)
        hashes, places = np.unique(tokens.hashes, return_inverse=True)
        rows = np.bincount(places, tokens.present.sum(axis=0)[tokens.owners]).clip(max=len(sample))
        kept = np.sort(np.argsort(-rows, kind="stable")[: min(_MOST_NGRAMS, np.count_nonzero(rows > 1))])
        return cls(hashes[kept], 1 + np.log(len(sample) / np.append(rows[kept], 1), dtype=np.float32))

    def transform(self, matrix: Matrix) -> Bags:
        codes = np.column_stack([pd.factorize(texts)[0] for texts in matrix.texts.values()])
        _, firsts, copies = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        present, owners, hashes = _tokenise(matrix[firsts])  # explaining a row asks for its text many times
        count, places = present.shape[1], look_up(self.hashes, hashes)
        values = self.rarities[places]
        rarity, runs = values[:count].copy(), values[count:]
        # A word's runs together weigh as much as the word.
        runs /= np.sqrt(np.bincount(owners[count:], np.square(runs), count))[owners[count:]]
        values[:count] = 1
        known = places < len(self.hashes)
        ngrams = csr_array((values[known], (owners[known], places[known])), (count, len(self.hashes)))
        present.data = rarity[present.indices]
        lengths = np.sqrt(present.power(2) @ np.where(known[:count], 1, 0.25).astype(np.float32))
        present.data /= np.repeat(lengths, np.diff(present.indptr))
        return Bags(present[copies.ravel()], ngrams)


def _tokenise(matrix: Matrix) -> _Tokens:
    found = [
        _WORD.findall(text[:_LONGEST_TEXT].casefold()) for texts in matrix.texts.values() for text in texts
    ]
    cell = np.repeat(np.arange(len(found)), [len(words) for words in found])
    column, row = np.divmod(cell, len(matrix))
    spelling, spellings = pd.factorize(np.array(list(chain.from_iterable(found)), dtype=object))
    word, words = pd.factorize(spelling * len(matrix.texts) + column)
    word_spelling, word_column = np.divmod(words, len(matrix.texts))
    word_hashes, run_owners, run_hashes = _hash_words(spellings[word_spelling], word_column)
    follows = cell[1:] == cell[:-1]
    pair, pair_hashes = pd.factorize(mix(word_hashes[word[:-1]], word_hashes[word[1:]])[follows])
    count = len(words) + len(pair_hashes)
    places = np.append(row, row[1:][follows]), np.append(word, len(words) + pair)
    present = csr_array((np.ones(len(places[0]), np.float32), places), (len(matrix), count))
    present.data[:] = 1
    hashes = np.concatenate([word_hashes, pair_hashes, run_hashes])
    return _Tokens(present, np.append(np.arange(count), run_owners), hashes)


def _hash_words(words: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's hash; then the word and the hash of every run of characters, with a space at each end."""
    padded = "".join(f" {word} " for word in words).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(padded, "<u4").astype(np.uint64)
    lengths = np.array([len(word) + 2 for word in words], np.intp)
    owner, starts = np.repeat(np.arange(len(words)), lengths), lengths.cumsum() - lengths
    rolling = mix(columns[owner].astype(np.uint64), characters)
    whole = np.add.reduceat(mix(rolling, (np.arange(len(owner)) - starts[owner]).astype(np.uint64)), starts)
    owners, hashes = [], []
    for length in _RUN_LENGTHS:
        rolling = mix(rolling[:-1], characters[length - 1 :])
        inside = owner[: len(rolling)] == owner[length - 1 :]
        owners.append(owner[: len(rolling)][inside])
        hashes.append(rolling[inside])
    return whole, np.concatenate(owners), np.concatenate(hashes)
