"""`crashlab rules test`."""

from collections import Counter
from datetime import date
from pathlib import Path

import click


@click.command("test")
@click.argument("slugs", nargs=-1, metavar="[SLUG]...")
@click.option(
    "--rules",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Test the rules in this folder.  [default: the built-in ones]",
)
@click.option("--sample", type=click.IntRange(min=1), metavar="N", help="Run only N proofs, others each day.")
@click.option("--seed", type=int, help="Which sample to take.  [default: by today's date]")
@click.option("--capture", is_flag=True, help="Write each crash.txt from the run of repro.py.")
def command(
    slugs: tuple[str, ...], rules: Path | None, sample: int | None, seed: int | None, capture: bool
) -> None:
    """Run the proofs of rules on their pinned releases.

    repro.py must crash as in crash.txt and get its rule as a finding, and must pass once fixed. A proof
    whose case.json has "needs" takes its PostgreSQL server from DATABASE_URL. Exits 1 on a failure.
    """
    from crashlab.api import find_proofs, proof_catalog, run_proof, sample_proofs
    from crashlab.report import printable

    if seed is not None and sample is None:
        raise click.UsageError("--seed needs --sample.")
    proofs = find_proofs(slugs, rules)
    if sample:
        seed = date.today().toordinal() if seed is None else seed
        click.echo(f"Sample of {sample} from {len(proofs)} proofs, with --seed {seed}", err=True)
        proofs = sample_proofs(proofs, sample, seed)
    catalog = proof_catalog(rules)
    counts: Counter[str] = Counter()
    for proof in proofs:
        result = run_proof(proof, catalog, capture=capture)
        counts[result.status] += 1
        reason = f": {result.reason}" if result.reason else ""
        click.echo(printable(f"{result.status:<8}{proof.rule}/{proof.name}{reason}"))
    click.echo(", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    if counts["failed"]:
        raise SystemExit(1)
