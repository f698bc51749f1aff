from whymiss.cli.app import main

main()
