"""The `otfcbm` command."""

from otfcbm.cli.ablate import ablate
from otfcbm.cli.console import new_app, run
from otfcbm.cli.evaluate import evaluate
from otfcbm.cli.predict import predict
from otfcbm.cli.train import train

app = new_app()
app.info.help = "Train, measure and run concept bottleneck models. The page is otfcbm-dashboard."
app.info.no_args_is_help = True
for command in (train, evaluate, predict, ablate):
    app.command()(command)


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
