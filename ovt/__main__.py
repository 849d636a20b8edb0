from ovt.cli import main

main()
