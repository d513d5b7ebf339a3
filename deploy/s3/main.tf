# A private bucket for one notebook, and a user who may write to it.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

variable "bucket" {
  description = "The name of the bucket to make."
  type        = string
}

variable "prefix" {
  description = "The folder in it that holds the notebook."
  type        = string
  default     = "notebook"
}

resource "aws_s3_bucket" "this" {
  bucket = var.bucket
}

resource "aws_s3_bucket_public_access_block" "this" {
  bucket                  = aws_s3_bucket.this.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_versioning" "this" {
  bucket = aws_s3_bucket.this.id
  versioning_configuration {
    status = "Enabled"
  }
}

# Only replaced and deleted objects expire. A live pack may be years old.
resource "aws_s3_bucket_lifecycle_configuration" "this" {
  bucket = aws_s3_bucket_versioning.this.bucket
  rule {
    id     = "old-versions"
    status = "Enabled"
    filter {}
    noncurrent_version_expiration {
      noncurrent_days = 30
    }
  }
}

# It has no access key, which would end up in Terraform's state.
resource "aws_iam_user" "writer" {
  name = "${var.bucket}-writer"
}

resource "aws_iam_user_policy" "writer" {
  user   = aws_iam_user.writer.name
  policy = templatefile("${path.module}/writer.json", { bucket = var.bucket, prefix = var.prefix })
}

output "remote" {
  description = "The address to give to Cairn."
  value       = "s3://${aws_s3_bucket.this.id}/${var.prefix}"
}

output "user" {
  description = "For `aws iam create-access-key --user-name`."
  value       = aws_iam_user.writer.name
}
