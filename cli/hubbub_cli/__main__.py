from hubbub_cli.main import main

main(prog_name="hubbub")
