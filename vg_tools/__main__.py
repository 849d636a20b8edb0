from vg_tools.cli import main

main()
