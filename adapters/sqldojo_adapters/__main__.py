from sqldojo_adapters.cli import main

main()
