"""Newspaper page PDFs to Rosetta SIPs (submission information packages).

The subfolders, in the order in which a page passes through them:

naming/     what a file's name says
sheet/      the titles spreadsheet, which says how each title is packaged
sorting/    from the FTP folder to a folder for each issue
packaging/  from an issue's folder to its SIPs
checks/     what holds a SIP back
review/     a librarian's decisions about what was held back
filing/     from Rosetta's folder to long-term storage
handing_over/  from there to the builder, if that is turned on

history/ remembers each of those steps, and reports/ tells of them. `findings.py` lists all that can be found
wrong, `layout.py` names the output's folders and files, and `sample.py` makes up a delivery.
"""
