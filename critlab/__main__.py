from critlab.cli import main

main()
