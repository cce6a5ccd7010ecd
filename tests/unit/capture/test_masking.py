"""Masking the credentials of a destination."""

import json

import pytest

from runtally.capture.masking import mask_credentials, mask_destination


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        (
            ":s3,provider=AWS,secret_access_key=KEY/+x=:bucket/runs",
            ":s3,provider=AWS,secret_access_key=***:bucket/runs",
        ),
        ("""drive,token='{"a":"KEY","b":"x,y=''z"}':runs""", "drive,token='***':runs"),
        ("""drive,token={"a":"KEY","b":"KEY"}:runs""", "drive,token=***:runs"),
        (':azureblob,sas_url="https://h/?sig=KEY",key=KEY:', ':azureblob,sas_url="***",key=***:'),
        (":webdav,url=https://ada:KEY@h/,pass=K:EY:runs", ":webdav,url=***,pass=***:runs"),
        (":sftp,pass='KEY:runs", ":sftp,pass=***:runs"),
        ('--to=:sftp,pass=K"Y', "--to=:sftp,pass=***"),
        ("https://ada:K/E@Y@host/runs?sig=KEY", "https://***@host/runs?***"),
        ("ada:KEY@host:runs", "ada:***@host:runs"),
    ],
)
def test_destination_is_masked_alone_and_in_error_message(destination, expected):
    assert mask_destination(destination) == expected
    assert "KEY" not in mask_credentials(f"no file system for {json.dumps(destination)}: {destination}", destination)


@pytest.mark.parametrize(
    "destination", ["drive:ada@example.com/runs", "s3://bucket/runs", "C:/a@b", "/srv/a,b", "out?"]
)
def test_destination_without_credentials_is_unchanged(destination):
    assert mask_destination(destination) == destination


def test_parts_of_value_and_urls_of_named_remote_are_masked():
    destination = ":http,url='https://host/share/TOKEN123',case_sensitive=1234:runs"
    text = 'parsing "1234" failed: Get "https://host/share/TOKEN123/runs", Put "http://ada:pw@other/?sig=abc": refused'
    assert (
        mask_credentials(text, destination)
        == 'parsing "***" failed: Get "***/runs", Put "http://***@other/?***": refused'
    )
