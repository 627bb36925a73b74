from nodkey.cli import main

main()
