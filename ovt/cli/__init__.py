"""The `ovt` command. Each subcommand imports what it needs, so that `--help` is instant."""

import click

import sgbase
from ovt.cli.exporting import export
from ovt.cli.inspecting import patterns, sheet, stats, verify
from ovt.cli.pages import quiz, view
from ovt.cli.rendering import install, render
from sgbase.console import Commands


@click.group(cls=Commands, commands=[render, install, patterns, stats, verify, sheet, view, quiz, export])
@click.version_option(sgbase.__version__)
def main() -> None:
    """Make, check and export the OVT dataset: pairs of images, with the ordered changes between them."""
