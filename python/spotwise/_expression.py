"""What each cell type expresses."""

import sys
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from . import _core
from ._deconvolve import Model
from ._guides import ProfileTable, choose_guide
from ._objects import Source, Table, Tissues, changeable_sources, name_groups
from ._pool import Poolables, Squares, pool_for_job
from ._running import Setting, Watcher, name_options
from ._store import store
from ._stored import with_own_names

if TYPE_CHECKING:
    from ._core import Results


def _summarise(result: "StudyResult | BulkResult") -> str:
    tests = result.tests
    calls = (tests["q"] < 0.05).groupby(tests["contrast"], sort=False).sum()
    parts = [name for name, value in vars(result).items() if value is not None and not name.startswith("_")]
    lines = [
        f"spotwise.{type(result).__name__} of {tests['gene'].nunique()} genes in {tests['cell_type'].nunique()} types",
        f"Design: {result.design}",
        f"Tests with q < 0.05: {', '.join(f'{count} for {name}' for name, count in calls.items()) or 'none made'}",
        f"Parts: {', '.join(parts)}",
    ]
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ", max_lines=3) for line in lines)


@dataclass(frozen=True)
class StudyResult:
    """The tables of the `atlas` command, under their files' names."""

    tests: pd.DataFrame
    """A row for each gene, type and contrast. `estimate` is the shrunk log2 fold change."""
    abundance: pd.DataFrame
    """A test of each type's share of the cells."""
    expression: pd.DataFrame
    """Genes by each type and condition, in counts per million."""
    profiles: pd.DataFrame
    """Likewise for each replicate."""
    replicates: pd.DataFrame
    """Each replicate's size, convergence and mean fractions."""
    untested: pd.DataFrame
    """Why a gene or a type has no test."""
    model: Model | None
    """What made the fractions, unless they were given."""
    squares: Squares | None
    """With `bin_size`, the pooled tissue, which has the fractions."""
    design: str
    """What was taken as a replicate, and what was compared."""
    _views: str
    _warnings: list[str]

    def __repr__(self) -> str:
        return _summarise(self)


@dataclass(frozen=True)
class BulkResult:
    """The tables of the `dsection` command, under their files' names."""

    tests: pd.DataFrame
    """A row for each gene, type and contrast. `estimate` is a difference, and `q` the false discovery rate."""
    expression: pd.DataFrame
    """Genes by each type and condition."""
    proportions: pd.DataFrame
    """Types by samples, after the fit."""
    design: str
    """What was taken as a replicate, and what was compared."""
    _views: str
    _warnings: list[str]

    def __repr__(self) -> str:
        return _summarise(self)


def _frames(results: "Results") -> dict[str, pd.DataFrame]:
    frames = {}
    for name, columns in results["tables"].items():
        values = [np.array(c[0], object)[c[1]] if isinstance(c, tuple) else c for _, c in columns]
        frame = pd.DataFrame(dict(enumerate(values))).set_axis([title for title, _ in columns], axis=1)
        frames[name] = frame.set_index("").rename_axis(None) if columns[0][0] == "" else frame
    return frames


def _listed(**options: str | Sequence[str]) -> dict[str, str]:
    return {name: columns if isinstance(columns, str) else ",".join(columns) for name, columns in options.items()}


def _given(proportions: str, tissues: Collection[AnnData]) -> tuple[list[str], NDArray[np.float32]]:
    if not all(isinstance(data.obsm.get(proportions), pd.DataFrame) for data in tissues):
        raise _core.InputError(f"the tissue has no DataFrame of fractions in obsm['{proportions}']")
    joined = pd.concat([with_own_names(data, proportions, data.obsm[proportions]) for data in tissues])
    return [str(name) for name in joined.columns], np.ascontiguousarray(joined.to_numpy(np.float32, na_value=np.nan))


def atlas(
    tissue: Tissues | Poolables,
    reference: AnnData | Model | None = None,
    cell_type_key: str | None = None,
    *,
    profiles: ProfileTable | None = None,
    sample_key: str | None = None,
    condition_key: str = "condition",
    replicate_key: str | None = None,
    baseline: str | None = None,
    contrast: str | None = None,
    covariates: str | Sequence[str] = (),
    region_key: str | None = None,
    numeric: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    proportions: str | None = None,
    bin_size: float | None = None,
    type_groups: Mapping[str, str] | None = None,
    key_added: str = "spotwise",
    threads: int | None = None,
    progress: bool = True,
    **settings: Setting,
) -> StudyResult:
    """Deconvolves a study, and finds which genes change between its conditions, in which cell type.

    Parameters
    ----------
    tissue
        One object with all samples, or a dict or list with one for each. It gains what `deconvolve` adds.
    reference
        Labelled single cells, or a model from `deconvolve`.
    cell_type_key
        The column of `reference.obs` that has the types; "cell_type" by default.
    profiles
        In place of a reference, each type's mean counts, as for `deconvolve`.
    sample_key
        The column of `obs` that names each spot's sample. By default "sample" for one object, and none for several.
    condition_key
        The column that has its condition.
    replicate_key
        The column that names its donor; by default one of the usual names, such as "replicate", "donor" or "patient".
        Two samples of one donor that count as two give false calls, and donors under several conditions make the tests
        paired. "sample" says that all samples are independent.
    baseline
        The condition that the others are compared with. By default, all pairs are.
    contrast
        A column to test in place of the condition. Numbers give a slope, unless there is a `baseline`.
    covariates
        Columns to adjust for, such as ["batch", "age"]. Like the contrast, each has one value in a sample.
    region_key
        A column of the spots' regions, or of numbers such as a distance, to test within each replicate.
        One slice will do. "niche" means the niches that the call finds, unless there is such a column.
    numeric, categorical
        Columns to take as measures, and as groups, whatever their dtype.
    proportions
        The key of a DataFrame in `obsm`, such as "spotwise", to use in place of deconvolving. `tissue` then gains
        nothing.
    bin_size
        The side of the squares that `pool` first adds the tissue up in, which may then be DataFrames of transcripts.
        The result's `squares` gain what `tissue` would.
    type_groups, key_added, threads, progress, settings
        As for `deconvolve`, with the `atlas` command's too, such as `tiles=50`.

    Raises
    ------
    ValueError
        On bad input. `tissue` is then left as it was.
    """
    guide = choose_guide(reference, profiles)
    squares = None
    if bin_size is not None:
        if proportions is not None:
            raise _core.InputError("proportions are of spots, not of squares; pool and deconvolve first")
        slice_key, layer = settings.pop("slice_key", None), settings.get("layer")
        squares = pool_for_job(tissue, bin_size, slice_key, sample_key or "sample", layer, threads, progress)
    sources = changeable_sources(tissue if squares is None else squares)
    model = reference._learned if isinstance(reference, Model) else None
    cells = None if model or guide else Source("reference", reference)
    keys = [sample_key or ("sample" if len(sources) == 1 else ""), condition_key, replicate_key or ""]
    given = None if proportions is None else _given(proportions, [source.data for source in sources])
    design = {"baseline": baseline, "contrast": contrast, "region_key": region_key}
    columns = _listed(covariates=covariates, numeric=numeric, categorical=categorical)
    options = name_options({"cell_type_key": cell_type_key, **design, **columns, **settings})
    watcher, groups = Watcher(threads, progress), name_groups(type_groups)
    results = watcher.run(
        lambda w: _core.run_objects(w, sources, cells, model, options, keys, given, groups, guide=guide)
    )
    frames = _frames(results)
    frames["profiles"] = frames["profiles"].set_index("gene")
    if given is None:
        store(results, watcher, sources, key_added)
    learned = None if results["model"] is None else Model(results["model"])
    if progress:
        print("design:", results["design"], file=sys.stderr)
    views = results["expression_views"]
    return StudyResult(
        **frames, model=learned, squares=squares, design=results["design"], _views=views, _warnings=watcher.warnings
    )


def _in_order(rows: pd.DataFrame, names: "pd.Index[str]", role: str) -> pd.DataFrame:
    if rows.index.is_unique and names.isin(rows.index).all():
        return rows.loc[names]
    if not isinstance(rows.index, pd.RangeIndex):
        raise _core.InputError(f"the index of {role} must name each sample of expression once")
    if len(rows) != len(names):
        raise _core.InputError(f"{role} has {len(rows)} rows, and expression has {len(names)} samples")
    if "sample" in rows and rows["sample"].is_unique and names.isin(rows["sample"]).all():
        return rows.set_index("sample").loc[names]
    return rows


def dsection(
    expression: pd.DataFrame,
    proportions: pd.DataFrame,
    conditions: "Iterable[str] | pd.Series[str]",
    *,
    samples: pd.DataFrame | None = None,
    covariates: str | Sequence[str] = (),
    numeric: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    threads: int | None = None,
    progress: bool = True,
    **options: Setting,
) -> BulkResult:
    """Estimates and tests what each cell type expresses in bulk samples.

    Parameters
    ----------
    expression
        Genes by samples, on a linear scale.
    proportions
        Types by the same samples: what is known of their proportions beforehand. Columns are matched by name.
    conditions
        Each sample's, in the order of `expression`'s columns, or as a Series that is indexed by their names.
    samples
        A row for each sample, in that order or indexed by their names, with its donor under one of the usual names or
        `replicate_key`. Arrays of one donor that count as several give false calls.
    covariates, numeric, categorical
        Its columns, as for `atlas`.
    threads, progress
        As for `deconvolve`.
    options
        Any of the `dsection` command's, such as `w0=20` or `unconstrained=True`.

    Raises
    ------
    ValueError
        On bad input.
    """
    names = expression.columns
    if not names.equals(proportions.columns):
        if not names.is_unique or sorted(map(str, names)) != sorted(map(str, proportions.columns)):
            raise _core.InputError("expression and proportions must have the same samples as their columns")
        proportions = proportions[names]
    if isinstance(conditions, pd.Series):
        conditions = _in_order(conditions.to_frame(), names, "conditions").iloc[:, 0]
    sheet = None if samples is None else Table("samples", _in_order(samples, names, "samples"))
    header = ["" if pd.isna(condition) else str(condition) for condition in conditions]
    measured, prior = (
        (header, [str(name) for name in table.index], np.ascontiguousarray(table.to_numpy(np.float64, na_value=np.nan)))
        for table in (expression, proportions)
    )
    watcher = Watcher(threads, progress)
    named = name_options({**_listed(covariates=covariates, numeric=numeric, categorical=categorical), **options})
    results = watcher.run(lambda w: _core.run_bulk(w, measured, prior, named, sheet))
    frames = _frames(results)
    frames["proportions"].columns = names
    return BulkResult(
        **frames, design=results["design"], _views=results["expression_views"], _warnings=watcher.warnings
    )
