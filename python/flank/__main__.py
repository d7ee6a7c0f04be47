from flank.cli import main

main()
