"""The worked examples of the eml library, whose interface `eml_trees` keeps, over several draws of data."""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

import eml_trees as T
from eml_trees import primitives
from eml_trees.arrays import Array
from eml_trees.primitives import interact, linear

Figures = dict[str, float]


def fit_curve(model: T.Node, law: Callable[[Array], Array], X: Array) -> Figures:
    y = law(X[:, 0])
    return {"R²": T.r2_score(T.fit(model, X, y, steps=500), X, y)}


def sigmoid(rng: np.random.Generator) -> Figures:
    inner = T.eml(T.neg(T.var(0)), T.const(0.3))
    model = T.div(T.const(0.5), T.add(T.const(2.0), T.tree_ref(inner)))
    return fit_curve(model, lambda x: 1 / (1 + np.exp(-x)), rng.uniform(-3, 3, (300, 1)))


def softplus(rng: np.random.Generator, reach: float) -> Figures:
    model = T.eml(T.mul(T.const(0.4), T.var(0)), T.const(1.3))
    X = rng.uniform(-reach, reach, (300, 1))
    y = np.log1p(np.exp(X[:, 0]))
    # The second constant only shifts the curve, so a scan over the first finds the best that the tree can do.
    unexplained = (y[:, None] - np.exp(X * np.linspace(-2, 2, 40_001))).var(axis=0).min()
    return fit_curve(model, lambda _: y, X) | {"best possible R²": float(1 - unexplained / y.var())}


def two_branches(rng: np.random.Generator, formula: str, **starts: float) -> Figures:
    model = T.parse(formula, None, **starts)
    x = rng.uniform(-3, 3, 300)
    y = np.where(x > 0, x**2, -x)
    report = T.fit_report(model, x, y, steps=500)
    return {"R²": report.r2, "R² at the lowest found": T.r2_score(report.better or report.tree, x, y)}


def sigmoid_plus_line() -> T.Node:
    inner = T.eml(T.neg(T.var(0)), T.const(1.0))
    squashed = T.div(T.const(1.0), T.add(T.const(1.0), T.tree_ref(inner)))
    return T.add(squashed, T.mul(T.const(0.5), T.var(1)))


def fit_encoder(rng: np.random.Generator, encoder: T.TreeList, predictor: T.Node, lambd: float) -> Figures:
    X = rng.uniform(-1, 1, (300, 4))
    y = 1 / (1 + np.exp(-X[:, 0] - X[:, 1] * X[:, 2])) + 0.5 * X[:, 3]
    trained, trained_predictor = T.fit_ep(encoder, predictor, X, y, steps=600, lr=0.05, lambd=lambd)
    latent = T.encode(trained, X)

    # The same objective, minimized by scipy: what any trainer can reach at this lambd.
    bundle = T.Node("ref", (predictor, *encoder))
    start = T.constants(bundle)

    def terms(values: Array) -> tuple[float, float]:
        head, *trees = T.with_constants(bundle, dict(zip(start, values, strict=True))).children
        Z = T.encode(T.TreeList(trees), X)
        return float(np.mean((T.predict(head, Z) - y) ** 2)), T.sigreg(Z, 64)

    optimum = minimize(lambda values: 1000 * np.dot(terms(values), (1, lambd)), list(start.values())).x
    return {
        "R²": float(1 - np.mean((T.predict_ep(trained, trained_predictor, X) - y) ** 2) / y.var()),
        "R² at the optimum": float(1 - terms(optimum)[0] / y.var()),
        "SIGReg before": T.sigreg(T.encode(encoder, X)),
        "SIGReg after": T.sigreg(latent),
        "least latent variance": float(latent.var(axis=0).min()),
    }


LOGIT = T.add(T.mul(T.const(0.5), T.var(0)), T.mul(T.var(1), T.var(2)))
ENCODER = T.TreeList([LOGIT, T.mul(T.const(1.0), T.var(3))])
PRIMITIVES = T.TreeList([T.add(linear(0), interact(1, 2)), linear(3)])
EXAMPLES: dict[str, Callable[[np.random.Generator], Figures]] = {
    "sigmoid": sigmoid,
    "softplus on ±2": lambda rng: softplus(rng, 2),
    "softplus on ±3": lambda rng: softplus(rng, 3),
    "two branches, one eml": lambda rng: two_branches(rng, "eml(c*x, a)*x", a=1, c=0.5),
    "two branches, two emls": lambda rng: two_branches(rng, "d*eml(c*x, a + eml(b*x, 1))*x", a=1, b=-1, c=0.5, d=1),
    "encoder, lambd 0.05": lambda rng: fit_encoder(rng, ENCODER, sigmoid_plus_line(), 0.05),
    "primitives, lambd 0.01": lambda rng: fit_encoder(rng, PRIMITIVES, sigmoid_plus_line(), 0.01),
    "primitives, lambd 0.05": lambda rng: fit_encoder(rng, PRIMITIVES, sigmoid_plus_line(), 0.05),
    "primitive predictor, 0.05": lambda rng: fit_encoder(
        rng, PRIMITIVES, T.add(primitives.sigmoid(0), linear(1)), 0.05
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    draws = parser.parse_args().draws
    for label, example in EXAMPLES.items():
        results = [example(np.random.default_rng(seed)) for seed in range(draws)]
        for name in results[0]:
            values = [result[name] for result in results]
            print(f"{label:26} {name:22} {min(values):.7f} to {max(values):.7f}")


if __name__ == "__main__":
    main()
