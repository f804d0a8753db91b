"""The working copy: the files of an Item that lie in the pipelines' own folders."""
