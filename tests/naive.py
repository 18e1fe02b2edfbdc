"""Each statistic straight from its definition, sharing no code with calkit."""

import math
from fractions import Fraction
from itertools import pairwise


def rows(y, p, w=None):
    w = [1.0] * len(y) if w is None else w
    return [(int(a), float(b), float(c)) for a, b, c in zip(y, p, w, strict=True) if c > 0]


def mean(values_and_weights):
    pairs = list(values_and_weights)
    return math.fsum(v * w for v, w in pairs) / math.fsum(w for _, w in pairs)


def brier(data):
    return mean(((p - y) ** 2, w) for y, p, w in data)


def log_loss(data):
    return mean((-math.log(p) if y else -math.log1p(-p), w) for y, p, w in data)


def auroc(data):
    return mean(
        ((p > q) + (p == q) / 2, w * v) for y, p, w in data if y for z, q, v in data if not z
    )


def precision_and_recall(data, threshold):
    hits = math.fsum(w for y, p, w in data if y and p >= threshold)
    called = math.fsum(w for _, p, w in data if p >= threshold)
    return hits / called, hits / math.fsum(w for y, _, w in data if y)


def auprc(data):
    return mean((precision_and_recall(data, p)[0], w) for y, p, w in data if y)


def f1(data, threshold):
    precision, recall = precision_and_recall(data, threshold)
    return 2 * precision * recall / (precision + recall) if recall else 0.0


def max_f(data):
    return max(f1(data, p) for _, p, _ in data)


def in_bins(data, edges):
    bins = [[] for _ in edges[1:]]
    for row in data:
        bins[sum(row[1] >= edge for edge in edges[1:-1])].append(row)
    return bins


def in_quantile_bins(data, count):
    total = sum(Fraction(w) for _, _, w in data)
    bins = [[] for _ in range(count)]
    for row in data:
        middle = sum(Fraction(w) * (2 * (p < row[1]) + (p == row[1])) / 2 for _, p, w in data)
        bins[int(middle / total * count)].append(row)
    return [members for members in bins if members]


def binned_errors(bins):
    gaps = [
        (abs(mean((y - p, w) for y, p, w in members)), sum(w for _, _, w in members))
        for members in bins
        if members
    ]
    return {
        "ece": mean(gaps),
        "ace": mean((gap, 1) for gap, _ in gaps),
        "mce": max(gap for gap, _ in gaps),
        "occupied_bins": len(gaps),
    }


def histogram_loss(data, count, prior):
    total = 0.0
    for index in range(count):
        middle = (index + 0.5) / count
        members = [(y, w * max(0, 1 - 2 * count * abs(middle - p))) for y, p, w in data]
        total += (mean([(middle, prior), *members]) - middle) ** 2
    return total / count


def isotonic_at(data, score):
    """The max-min formula for the isotonic fit at one of the scores."""
    scores = sorted({p for _, p, _ in data})
    return max(
        min(
            mean((y, w) for y, p, w in data if low <= p <= high) for high in scores if high >= score
        )
        for low in scores
        if low <= score
    )


def bbq(data, queries, prior, shared):
    rows = sum(w for _, _, w in data)
    most = max(1, math.floor(min(rows / 5, 10 * rows ** (1 / 3) + 1e-9)))
    evidences, predictions = [], []
    for count in range(max(1, math.ceil(rows ** (1 / 3) / 10 - 1e-9)), most + 1):
        bins = [
            sorted(members, key=lambda row: row[1]) for members in in_quantile_bins(data, count)
        ]
        edges = [0, *((a[-1][1] + b[0][1]) / 2 for a, b in pairwise(bins)), 1]
        weight = prior / count if shared else prior
        evidence, rates = 0.0, []
        for members, (low, high) in zip(bins, pairwise(edges), strict=True):
            alpha = weight * (low + high) / 2
            events, size = sum(y * w for y, _, w in members), sum(w for _, _, w in members)
            evidence += math.lgamma(weight) - math.lgamma(weight + size)
            for pseudo, seen in ((alpha, events), (weight - alpha, size - events)):
                evidence += math.lgamma(pseudo + seen) - math.lgamma(pseudo)
            rates.append((events + alpha) / (size + weight))
        evidences.append(evidence)
        predictions.append([rates[sum(q >= edge for edge in edges[1:-1])] for q in queries])
    weights = [math.exp(evidence - max(evidences)) for evidence in evidences]
    return [mean(zip(column, weights, strict=True)) for column in zip(*predictions, strict=True)]
