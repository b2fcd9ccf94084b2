"""Downloading, reading and preparing the datasets."""
