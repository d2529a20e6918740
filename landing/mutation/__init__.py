"""Mutation testing: would the tests notice a fault in the changed lines?"""
