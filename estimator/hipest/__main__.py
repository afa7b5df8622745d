from hipest.cli import main

main(prog_name="hipest")
